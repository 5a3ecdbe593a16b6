cmake_minimum_required(VERSION 3.22)
project(tfreplay VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "tfreplay runs on x86-64 Linux only.")
endif()

option(TFREPLAY_TESTS "Build the C++ tests" ON)
option(TFREPLAY_COMPANIONS "Build the hook and the worker with whatever needs them" ON)
option(TFREPLAY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(TFREPLAY_LIBEXEC ${PROJECT_BINARY_DIR}/lib/tfreplay)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  # Paths relative to the checkout let clones share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Or else GCC inlines no ordinary function into position-independent code.
  add_compile_options(-fno-semantic-interposition)
  # GCC 12 raises both falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # It takes a source file that a unit includes for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(TFREPLAY_WERROR)
  add_compile_options(-Werror)
endif()

find_package(Threads REQUIRED)
find_package(Protobuf)
if(NOT Protobuf_FOUND)
  message(FATAL_ERROR "The packages that building needs are missing. On Debian or Ubuntu, "
    "run tools/install-packages build from the checkout.")
endif()
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++_unsecure)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)

# gRPC names dozens of libraries that we never call, and each would slow every start.
add_link_options(-Wl,--as-needed)

include(cmake/units.cmake)
add_subdirectory(proto)
add_subdirectory(src)
include(cmake/install.cmake)
if(TFREPLAY_TESTS)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/unit)
  add_subdirectory(bench)
endif()
