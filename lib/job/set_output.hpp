#pragma once

#include <deque>

#include "io/set_file.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// Where a job writes that makes one result or a set of them. For a set, each member has a folder of its own within
/// the job's. All calls are collective.
class SetOutput {
 public:
  /// One empty name means no set. Touches nothing yet.
  SetOutput(const Communicator& comm, const Destination& out, std::string set_format, const std::string& member_format,
            const std::vector<std::string>& names, Locking locking = Locking::at_once);

  bool is_set() const { return !names_.front().empty(); }
  /// The job's folder.
  Output& whole() { return is_set() ? set_ : members_.front(); }
  Output& member(Index place) { return members_[place]; }

  /// Takes the set's folder. Call it before a member is opened.
  void open(const std::function<std::vector<Path>()>& inputs);
  /// Whether the set's folder lists these members already, and no others.
  bool lists_its_members() const;
  /// Lists the members, before the first of them changes. The set's report is removed, since it shows their figures.
  void start(const std::vector<std::string>& hooks, const std::string& config);

 private:
  std::string format_;
  std::vector<std::string> names_;
  Output set_;
  std::deque<Output> members_;
};

/// Runs collective `work`, and puts the member's `name` before any error that the ranks agree on.
void about_member(const std::string& name, const std::function<void()>& work);

}  // namespace mechgraph
