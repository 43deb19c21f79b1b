# Links one program in each of the ways that a CMake project can use an installed Tenure.
cmake_minimum_required(VERSION 4.4)
project(consumer C)

set(EXAMPLE "" CACHE FILEPATH "The program's source file")

function(add_example name library)
    add_executable(${name} "${EXAMPLE}")
    target_link_libraries(${name} PRIVATE ${library})
endfunction()

find_package(Tenure 0.3 CONFIG REQUIRED)
find_package(Tenure ${Tenure_VERSION} EXACT CONFIG REQUIRED) # A second call is harmless.
add_example(package-shared Tenure::tenure)
add_example(package-static Tenure::tenure_static)
add_example(package-fully-static Tenure::tenure_static)
target_link_options(package-fully-static PRIVATE -static)

find_package(PkgConfig REQUIRED)
pkg_check_modules(SHARED REQUIRED IMPORTED_TARGET tenure)
pkg_check_modules(STATIC REQUIRED IMPORTED_TARGET tenure-static)
add_example(pkgconfig-shared PkgConfig::SHARED)
add_example(pkgconfig-static PkgConfig::STATIC)

foreach(version 999 0.0.1...0.1 0.0.1...<${Tenure_VERSION})
    find_package(Tenure ${version} CONFIG QUIET)
    if(Tenure_FOUND)
        message(FATAL_ERROR "A request for version ${version} was accepted")
    endif()
endforeach()
