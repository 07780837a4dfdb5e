# CPack reads this once for each kind of package.
if(CPACK_GENERATOR STREQUAL "TGZ")
  set(component bundle)
else()
  set(component program)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${CPACK_BUILD_FOLDER} clrprobe ${component} /
    ${CPACK_BUILD_FOLDER} clrprobe manual /)
