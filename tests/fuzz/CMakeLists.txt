# scripts/fuzz builds these. Other builds know the target only so that it is linted.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzz PRIVATE ..)
target_link_libraries(fuzz PRIVATE heap report)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
