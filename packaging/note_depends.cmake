# Keeps the .deb's list of the packages that it needs, for the .tar.gz.
if(CPACK_GENERATOR STREQUAL DEB)
  file(MAKE_DIRECTORY ${CPACK_SKUA_BUILD}/depends)
  execute_process(COMMAND dpkg-deb --field ${CPACK_PACKAGE_FILES} Depends
                  OUTPUT_FILE ${CPACK_SKUA_BUILD}/depends/DEPENDS COMMAND_ERROR_IS_FATAL ANY)
endif()
