jumar_room(USES engine cpu)
include(report/page.cmake)
