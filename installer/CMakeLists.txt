include(GNUInstallDirs)

set(resources "${PROJECT_SOURCE_DIR}/resources")
set(depends adduser ca-certificates libqt6sql6-sqlite tzdata) # what dpkg-shlibdeps cannot see

if(FOREBAY_CONSOLE)
    set(package forebay)
    set(other_package forebay-server)
    set(variant "This package has the operator console as well as the service.")
    list(APPEND depends fonts-dejavu-core qt6-qpa-plugins)
    if(Qt6_VERSION VERSION_GREATER_EQUAL 6.8) # Debian 12 has them in libqt6svg6
        list(APPEND depends qt6-svg-plugins)
    endif()
    install(FILES forebay.desktop DESTINATION "${CMAKE_INSTALL_DATADIR}/applications")
    install(FILES "${resources}/icons/forebay.svg" DESTINATION "${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps")
else()
    set(package forebay-server)
    set(other_package forebay)
    set(variant "This package has no console, and needs no GUI libraries.")
endif()

install(TARGETS forebay)
install(FILES forebay.service forebay-follow@.service DESTINATION lib/systemd/system)
install(FILES forebay.toml DESTINATION "${CMAKE_INSTALL_DATADIR}/forebay")
install(DIRECTORY "${resources}/grafana" "${resources}/prometheus" "${resources}/samples" "${PROJECT_SOURCE_DIR}/docs"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/forebay")
install(FILES debian/copyright DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/${package}")

# The program prints its own manual and completion script, so they cannot differ from it.
set(manual "${CMAKE_CURRENT_BINARY_DIR}/forebay.1.gz")
set(completion "${CMAKE_CURRENT_BINARY_DIR}/forebay.bash")
install(CODE "
    file(REMOVE [[${manual}]] [[${completion}]]) # an earlier `sudo cmake --install` leaves them to root
    execute_process(COMMAND [[$<TARGET_FILE:forebay>]] --help man COMMAND gzip -9n
                    OUTPUT_FILE [[${manual}]] COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND [[$<TARGET_FILE:forebay>]] --help bash-completion
                    OUTPUT_FILE [[${completion}]] COMMAND_ERROR_IS_FATAL ANY)")
install(FILES "${manual}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${completion}" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME forebay)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_NAME ${package})
set(CPACK_PACKAGE_CONTACT "Forebay maintainers" CACHE STRING "The packages' Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "Forebay takes database query plans over HTTP, validates their envelopes,
keeps them in an encrypted spool and delivers them to Kafka.

${variant}")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS ${other_package})
set(CPACK_DEBIAN_PACKAGE_REPLACES ${other_package})
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/debian/scripts/")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
