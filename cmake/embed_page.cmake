# Puts the styles and scripts that web/page.html names into it, and writes that as C++.
# Usage: cmake -DROOT=checkout -DOUTPUT=file.cc -P embed_page.cmake
file(READ ${ROOT}/web/page.html page)
string(REGEX MATCHALL "/\\* include [^ ]+ \\*/" marks "${page}")
foreach(mark ${marks})
  string(REGEX REPLACE "/\\* include ([^ ]+) \\*/" "\\1" path "${mark}")
  file(READ ${ROOT}/${path} content)
  string(REPLACE "${mark}" "${content}" page "${page}")
endforeach()
file(WRITE ${OUTPUT} "#include \"report/page.h\"
using namespace std::literals;
const std::string_view tfreplay::kPageTemplate = R\"tfreplay(${page})tfreplay\"sv;
")
