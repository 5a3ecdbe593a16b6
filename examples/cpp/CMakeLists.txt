# cmake -S . -B build -DCMAKE_PREFIX_PATH=<tfreplay's prefix> -DTENSORFLOW=<site-packages/tensorflow>
cmake_minimum_required(VERSION 3.22)
project(beside_tensorflow CXX)

find_package(tfreplay REQUIRED)

add_executable(beside_tensorflow beside_tensorflow.cc)
target_include_directories(beside_tensorflow SYSTEM PRIVATE ${TENSORFLOW}/include)
target_compile_definitions(beside_tensorflow PRIVATE NDEBUG)  # As TensorFlow was built.
target_link_libraries(beside_tensorflow PRIVATE tfreplay::tfreplay
  ${TENSORFLOW}/libtensorflow_cc.so.2 ${TENSORFLOW}/libtensorflow_framework.so.2)
# Nothing names the library that registers TensorFlow's sessions, so the linker would drop it.
target_link_options(beside_tensorflow PRIVATE -Wl,--no-as-needed -Wl,--allow-shlib-undefined)
