# The suites in C++. Those that drive the whole program from outside are in e2e/, and run under pytest.
set(CMAKE_AUTOMOC ON)

forebay_library(harness PUBLIC forebay::config Qt6::Test rapidcheck)
target_include_directories(forebay_harness PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(forebay_harness PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(forebay_test_program name directory)
    add_executable(${name})
    forebay_sources(${name} "${CMAKE_CURRENT_SOURCE_DIR}/${directory}")
    target_link_libraries(${name} PRIVATE ${ARGN})
    # Tests take longer to optimise than to run.
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O0>)
endfunction()

forebay_test_program(unit-tests unit forebay::harness forebay::api forebay::capture forebay::client Boost::json)
if(FOREBAY_CONSOLE)
    forebay_test_program(console-tests console forebay::harness forebay::console forebay::gateway)
    forebay_test_program(console-probe probe forebay::harness forebay::console forebay::demo forebay::gateway)
endif()

if(FOREBAY_SANITIZE STREQUAL "thread")
    target_sources(forebay PRIVATE sanitizers/c11_threads.cpp)
endif()

# Without FOREBAY_FUZZERS it is only compiled, so that it cannot rot.
if(FOREBAY_FUZZERS)
    add_executable(fuzzer fuzz/fuzzer.cpp)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
    add_library(fuzzer OBJECT fuzz/fuzzer.cpp)
endif()
target_link_libraries(fuzzer PRIVATE forebay::harness forebay::capture forebay::gate forebay::http forebay::spool)
