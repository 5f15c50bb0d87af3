jumar_room(USES plan)
include(report/page.cmake)
