#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "base/files.hpp"
#include "base/json.hpp"

namespace mechgraph {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Path fixture(const std::string& name);

/// An empty folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const Path& path() const { return path_; }
  Path operator/(const std::string& name) const { return path_ / name; }
  /// Makes the folders on the way.
  Path write(const std::string& name, std::string_view content) const;
  Path copy(const Path& from, const std::string& name) const;

 private:
  Path path_;
};

/// The message of the InputError that `work` throws. It is a failure if there is none.
std::string refusal(const std::function<void()>& work);

/// Relative and sorted.
std::vector<std::string> files_under(const Path& folder);

}  // namespace mechgraph
