include(${PROJECT_SOURCE_DIR}/cmake/Schemas.cmake)
jumar_room(UNIT import USES ops PRIVATE protobuf::libprotobuf)
jumar_schemas(jumar_import)
jumar_describe_schemas(aipp/aipp.proto caffe/caffe.proto)
