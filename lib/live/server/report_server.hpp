#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"

// A call has at most 1 MB, and none can name a file. A client that is silent for 5 s is dropped, and there are 256
// connections. Calls are handed to the main thread, since MPI and HDF5 belong to that.

namespace mechgraph {

/// A folder with a report's index.html. It need not exist yet.
struct ServedReport {
  Path folder;
  /// What its page is told about the live model.
  Json about;
};

/// Serves reports, and their pages' calls, to one user on this machine. It listens on loopback, and every address
/// starts with a random token. A cookie would not do, since browsers send those to every port of a host.
class ReportServer {
 public:
  /// Gets the report that a call came from, and the call. Returns JSON.
  using Answer = std::function<std::string(const ServedReport&, const std::string& request)>;

  /// Takes the port, or with 0 any free one. Links from one report to another work as they do on the disk.
  ReportServer(std::vector<ServedReport> reports, int port);
  ~ReportServer();

  int port() const;
  /// Of the first report's page, with the token.
  std::string address() const;

  /// Returns when a signal asks to stop. `answer` runs on the calling thread, for one call at a time.
  void run(const Answer& answer);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace mechgraph
