add_executable(skua_floor floor.cpp)
target_compile_options(skua_floor PRIVATE ${SKUA_WARNINGS})
target_link_libraries(skua_floor PRIVATE skua_core)
