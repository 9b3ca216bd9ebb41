# CPack reads this once for each kind of package, the .deb first.
if(CPACK_GENERATOR STREQUAL DEB)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_SKUA_BUILD} skua debian /)
elseif(EXISTS ${CPACK_SKUA_BUILD}/depends)
  set(CPACK_INSTALLED_DIRECTORIES ${CPACK_SKUA_BUILD}/depends share/doc/skua)
endif()
