find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
jumar_room(HOT USES base kernels PRIVATE JPEG::JPEG PNG::PNG EXCLUDE "/src/media/video/")

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/video/CMakeLists.txt)
  add_subdirectory(video)
endif()
