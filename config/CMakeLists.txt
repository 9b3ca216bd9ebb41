skua_module(USES skua_core PRIVATE yaml-cpp)
