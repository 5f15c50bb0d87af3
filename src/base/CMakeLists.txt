find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
jumar_room(HOT PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
