#pragma once

#include "job/ranks/communicator.hpp"
#include "support/files.hpp"

namespace mechgraph {

/// Every rank runs every test. Messages are cut small, so that the code for long ones runs too.
class OnAllRanks : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = own.path();
    comm.broadcast(name);
    shared = name;
  }
  void TearDown() override { comm.barrier(); }

  /// Collective. Into the shared folder.
  Path write(const std::string& name, std::string_view content) const {
    comm.on_root([&] { own.write(name, content); });
    return shared / name;
  }

  const Communicator comm = Communicator::world(1000);
  const Scratch own;
  /// The root's folder.
  Path shared;
};

}  // namespace mechgraph
