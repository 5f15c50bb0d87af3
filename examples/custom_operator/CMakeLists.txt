cmake_minimum_required(VERSION 3.16)
project(custom_operator LANGUAGES C)

find_package(Jumar REQUIRED)  # found after `source set_env.sh`

add_library(rotary MODULE rotary.c)
target_compile_features(rotary PRIVATE c_std_99)
target_link_libraries(rotary PRIVATE Jumar::plugin m)  # Jumar::plugin is the header alone

add_library(add_dsl MODULE add_dsl.c)
target_compile_features(add_dsl PRIVATE c_std_99)
target_link_libraries(add_dsl PRIVATE Jumar::plugin)
