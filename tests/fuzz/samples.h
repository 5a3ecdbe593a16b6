// Sound inputs for the fuzz targets.
#pragma once

#include <string>
#include <vector>

namespace tfreplay::fuzz {

// A file that has the header and one block of these records, with checksums that hold.
std::string FileOfRecords(std::string_view magic, std::string_view records);

std::vector<std::string> SampleRecordings();
std::vector<std::string> SampleRecords();
std::vector<std::string> SampleIndexes();
std::vector<std::string> SampleStockLogs();
std::vector<std::string> SampleStockRecords();
std::vector<std::string> SampleArrays();
std::vector<std::string> SampleDumpRecords();
std::vector<std::string> SampleEvents();
std::vector<std::string> SampleMessages();
std::vector<std::string> SampleMetadata();
std::vector<std::string> SampleGraphs();
std::vector<std::string> SampleOnnxModels();
std::vector<std::string> SampleLiteRtModels();

}  // namespace tfreplay::fuzz
