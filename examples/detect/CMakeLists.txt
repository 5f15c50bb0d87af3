cmake_minimum_required(VERSION 3.16)
project(detect LANGUAGES CXX)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`
find_package(Threads REQUIRED)
# AscendCL codes frames, but does not read or write files such as MP4.
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET libavformat>=59 libavcodec libavutil)

add_executable(detect main.cpp detector.cpp draw.cpp dvpp.cpp photo.cpp video.cpp video_file.cpp yolo.cpp)
target_compile_features(detect PRIVATE cxx_std_17)
target_link_libraries(detect PRIVATE Jumar::ascendcl PkgConfig::FFMPEG Threads::Threads)
