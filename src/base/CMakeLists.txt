find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
jumar_room(HOT PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} PRIVATE Iconv::Iconv nlohmann_json::nlohmann_json)
jumar_unoptimised(json.cpp)
set_source_files_properties(cpu.cpp PROPERTIES COMPILE_DEFINITIONS JUMAR_ONLY_ISA="${JUMAR_ONLY_ISA}")
# See counted_heap.h.
target_link_options(jumar_core PRIVATE LINKER:--wrap=_Znwm LINKER:--wrap=_ZdlPvm)
