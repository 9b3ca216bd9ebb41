# With CMAKE_UNITY_BUILD, compiles the target's sources a folder at a time, which takes a third as long.
function(skua_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Declares the current folder as the library skua_<folder>, made of every source file below it.
# Its headers are reachable only through a link in the build tree that the target exports, so
# including a module that is not listed under USES fails to compile.
function(skua_module)
  cmake_parse_arguments(ARG "" "" "USES;PRIVATE;EXCLUDE" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources "" ${ARG_EXCLUDE})

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)

  add_library(skua_${name} STATIC ${sources} CMakeLists.txt)
  skua_unite_folders(skua_${name})
  set_target_properties(skua_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(skua_${name} PUBLIC ${include_root})
  target_compile_options(skua_${name} PRIVATE ${SKUA_WARNINGS})
  target_link_libraries(skua_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()
