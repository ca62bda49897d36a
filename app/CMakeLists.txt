forebay_library(demo PUBLIC forebay::client PRIVATE forebay::http forebay::scan)
qt_add_resources(forebay_demo samples PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources" FILES "${PROJECT_SOURCE_DIR}/resources/samples/plans.ndjson")
target_include_directories(forebay_demo PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

forebay_library(arguments PRIVATE CLI11::CLI11)
set_target_properties(forebay_arguments PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_include_directories(forebay_arguments PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

forebay_library(commands PUBLIC forebay::client PRIVATE forebay::arguments forebay::capture forebay::demo forebay::gate forebay::gateway)
target_include_directories(forebay_commands PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

forebay_optimise_lightly(arguments commands demo)

add_executable(forebay main.cpp)
target_link_libraries(forebay PRIVATE forebay::commands)
if(FOREBAY_CONSOLE)
    target_link_libraries(forebay PRIVATE forebay::console)
    target_compile_definitions(forebay PRIVATE FOREBAY_CONSOLE)
endif()
