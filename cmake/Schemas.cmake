# jumar_schemas(target) compiles every .proto file below the current folder into the room `target`, whose sources then
# include the result by the schema's path: "import/caffe/caffe.pb.h".
find_package(Protobuf REQUIRED)

function(jumar_schemas target)
  file(GLOB_RECURSE schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src *.proto)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${folder})
  foreach(schema IN LISTS schemas)
    string(REGEX REPLACE "proto$" "pb" stem ${folder}/${schema})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc --cpp_out=${folder} --proto_path=${PROJECT_SOURCE_DIR}/src ${schema}
      DEPENDS ${PROJECT_SOURCE_DIR}/src/${schema}
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cc ${stem}.h)
    set_source_files_properties(${stem}.cc PROPERTIES COMPILE_OPTIONS -w)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
