cmake_minimum_required(VERSION 3.16)
project(fuzzy LANGUAGES CXX)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`

# Jumar is a private dependency: the library's users need neither its headers nor its CMake package.
add_library(fuzzy SHARED index.cpp)
target_include_directories(fuzzy PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(fuzzy PUBLIC cxx_std_11)
target_link_libraries(fuzzy PRIVATE Jumar::ascendcl)
set_target_properties(fuzzy PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(search search.cpp)
target_link_libraries(search PRIVATE fuzzy)

install(TARGETS fuzzy EXPORT Fuzzy)
install(DIRECTORY include/ DESTINATION include)
install(EXPORT Fuzzy NAMESPACE Fuzzy:: FILE FuzzyConfig.cmake DESTINATION share/cmake/Fuzzy)
