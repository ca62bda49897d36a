# The console knows a gateway only through the API client, and links none of its stages.
set(CMAKE_AUTOMOC ON)

forebay_library(kit PUBLIC forebay::protocol forebay::scan Qt6::Widgets PRIVATE Qt6::Charts Qt6::Svg)
target_include_directories(forebay_kit PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
file(GLOB icons CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/icons/*.svg")
qt_add_resources(forebay_kit look PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources"
                 FILES ${icons} "${PROJECT_SOURCE_DIR}/resources/console.qss")

forebay_library(session PUBLIC forebay::client)
target_include_directories(forebay_session PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

forebay_library(pages PUBLIC forebay::kit forebay::session PRIVATE forebay::capture)
forebay_library(console PUBLIC forebay::pages)
forebay_optimise_lightly(pages console)
