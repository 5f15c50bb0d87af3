cmake_minimum_required(VERSION 3.16)
project(pipeline LANGUAGES CXX)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)

add_executable(pipeline main.cpp ../classify/picture.cpp)
target_compile_features(pipeline PRIVATE cxx_std_11)
target_link_libraries(pipeline PRIVATE Jumar::ascendcl JPEG::JPEG PNG::PNG Threads::Threads)
