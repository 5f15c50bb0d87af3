# The loader belongs to the media room. Everything that calls FFmpeg is in a module of its own, which is optional.
target_sources(jumar_media PRIVATE video.cpp)
if(JUMAR_COMMANDS_ONLY)
  return()
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(FFMPEG QUIET IMPORTED_TARGET libavcodec>=59 libavformat libavutil libswscale)
endif()
if(NOT FFMPEG_FOUND)
  message(STATUS "Building without video: the development packages of FFmpeg 5 or newer were not found")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS ffmpeg/*.cpp)
add_library(jumar_video MODULE ${sources} ${PROJECT_SOURCE_DIR}/src/base/error.cpp)
# The rooms' headers, without their objects.
target_include_directories(jumar_video PRIVATE $<TARGET_PROPERTY:jumar_media,INTERFACE_INCLUDE_DIRECTORIES>)
find_package(fmt REQUIRED)
target_link_libraries(jumar_video PRIVATE PkgConfig::FFMPEG fmt::fmt)
if(NOT JUMAR_SANITIZE)
  target_link_options(jumar_video PRIVATE LINKER:--no-undefined)
endif()
# Whatever holds the loader finds the module built.
add_dependencies(jumar_core jumar_video)
set_target_properties(jumar_video PROPERTIES CXX_VISIBILITY_PRESET hidden)
install(TARGETS jumar_video LIBRARY DESTINATION lib64)
