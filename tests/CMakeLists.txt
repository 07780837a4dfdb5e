find_package(GTest REQUIRED)

add_executable(empty_uprobe EXCLUDE_FROM_ALL bench/empty_uprobe.cpp)
target_link_libraries(empty_uprobe PRIVATE kernel)

# One test program per folder of unit/, named after the stage that it tests.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(stage ${folders})
  if(TARGET ${stage})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${stage}/*.cpp)
    list(FILTER sources EXCLUDE REGEX /unit/${stage}/${OTHER_PROCESSOR}/)
    add_executable(${stage}_test ${sources})
    target_include_directories(${stage}_test PRIVATE unit)
    target_compile_options(${stage}_test PRIVATE -O0)  # Optimising them takes far longer than running them.
    target_link_libraries(${stage}_test PRIVATE ${stage} GTest::gmock GTest::gtest_main)
    add_test(NAME ${stage} COMMAND ${stage}_test)
  endif()
endforeach()

# libdw is the reference for our reader of .eh_frame.
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
target_link_libraries(binary_test PRIVATE PkgConfig::LIBDW)
# Real code to decode comes from ELF files.
target_link_libraries(arch_test PRIVATE binary metadata)
target_compile_definitions(runtime_test PRIVATE ARM64_RUNTIMES="${PROJECT_SOURCE_DIR}/.deps/arm64/runtimes")

add_library(simulation STATIC simulator/program.cpp simulator/simulation.cpp simulator/tracer.cpp)
target_include_directories(simulation PUBLIC .)
target_link_libraries(simulation PUBLIC sampling)
target_link_libraries(sampling_test PRIVATE simulation)
add_executable(simulator simulator/main.cpp)
target_link_libraries(simulator PRIVATE simulation)

add_executable(symbolize names/symbolize.cpp)
target_include_directories(symbolize PRIVATE .)
target_link_libraries(symbolize PRIVATE heap)
add_executable(inlining names/inlining.cpp)
target_link_libraries(inlining PRIVATE symbols)

add_executable(six_kinds engine/six_kinds.cpp)
target_link_libraries(six_kinds PRIVATE record)

add_library(lttng_fixture MODULE fixtures/lttng/tracepoints.cpp)
target_compile_options(lttng_fixture PRIVATE -O2 -fvisibility=hidden -fno-sanitize=all -w)
target_link_options(lttng_fixture PRIVATE -Wl,-Bsymbolic)  # As the runtime is linked.
add_dependencies(runtime_test lttng_fixture)
target_compile_definitions(runtime_test PRIVATE LTTNG_FIXTURE="$<TARGET_FILE:lttng_fixture>")

add_subdirectory(fuzz)

if(NOT OTHER_PROCESSOR STREQUAL x86_64)
  add_executable(emitter apps/emitter/emitter.cpp)
endif()
