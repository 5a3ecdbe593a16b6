write_unit(unit fuzz targets.cc samples.cc)
add_library(tfreplay_fuzz_targets STATIC ${unit})
target_include_directories(tfreplay_fuzz_targets PRIVATE .)
target_link_libraries(tfreplay_fuzz_targets PUBLIC tfreplay_tfdbg tfreplay_source tfreplay_trace tfreplay_interchange)
target_compile_options(tfreplay_fuzz_targets PRIVATE -O0)

# tools/fuzz builds this with Clang.
add_executable(tfreplay_fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
target_link_libraries(tfreplay_fuzzer PRIVATE tfreplay_fuzz_targets)
target_link_options(tfreplay_fuzzer PRIVATE -fsanitize=fuzzer)
