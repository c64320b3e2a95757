cmake_minimum_required(VERSION 3.16)
project(omnimotion_client CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(DEFINITIONS ${CMAKE_CURRENT_SOURCE_DIR}/../../proto/definitions)
set(OUT ${CMAKE_CURRENT_BINARY_DIR})
foreach(name request motion jobs gateway)
  list(APPEND PROTOS ${DEFINITIONS}/omnimotion/v1/${name}.proto)
  list(APPEND GENERATED ${OUT}/omnimotion/v1/${name}.pb.cc)
endforeach()
list(APPEND GENERATED ${OUT}/omnimotion/v1/gateway.grpc.pb.cc)
add_custom_command(
  OUTPUT ${GENERATED}
  COMMAND protobuf::protoc --experimental_allow_proto3_optional -I${DEFINITIONS} --cpp_out=${OUT} --grpc_out=${OUT}
          --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${PROTOS}
  DEPENDS ${PROTOS})

add_executable(demo demo.cpp ${GENERATED})
target_include_directories(demo PRIVATE ${OUT})
target_link_libraries(demo PkgConfig::GRPC protobuf::libprotobuf)
