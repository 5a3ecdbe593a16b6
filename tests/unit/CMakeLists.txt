find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
write_unit(unit tests ${sources})
add_executable(tfreplay_tests ${unit})
target_include_directories(tfreplay_tests PRIVATE .)
target_link_libraries(tfreplay_tests PRIVATE tfreplay_report tfreplay_fuzz_targets GTest::gtest_main)
add_dependencies(tfreplay_tests companions)
target_compile_options(tfreplay_tests PRIVATE -O0)
