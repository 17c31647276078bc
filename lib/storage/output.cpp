#include "storage/output.hpp"

#include <cmath>

#include "base/memory.hpp"
#include "base/progress.hpp"
#include "io/hash.hpp"
#include "io/ini.hpp"

namespace mechgraph {

std::string fingerprint_of(std::string_view inputs, const Options& options) {
  return Hasher().add(inputs).add("\n").add(format_ini(options)).finish();
}

void Output::open(const std::vector<Path>& inputs) {
  if (is_open_) return;
  const std::string busy = comm_.from_root([&]() -> std::string {
    try {
      files_.emplace(out_, format_, inputs, locking_);
      return "";
    } catch (const FolderBusy& error) {
      return error.what();
    }
  });
  if (!busy.empty()) throw FolderBusy(busy);
  is_open_ = true;
}

Target Output::target(const std::string& name, const std::string& fingerprint) {
  return comm_.is_root() ? files().target(name, fingerprint) : Target(folder() / name);
}

Json Output::ensure(const std::vector<Stage>& stages) {
  const std::vector<char> is_done = comm_.from_root([&] {
    std::vector<char> done;
    for (const Stage& stage : stages) {
      done.push_back(static_cast<char>(!stage.is_outdated && files().is_current(stage.file, stage.fingerprint)));
      if (done.back() != 0) continue;
      for (const std::string& name : stage.dependents) files().retire(name);
      files().claim(stage.file);
      files().retire(stage.file);
    }
    return done;
  });
  Json seconds = Json::object();
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    if (is_done[i] != 0) {
      note(fmt::format("{}: already done", stage.name));
      continue;
    }
    const Stopwatch stopwatch;
    stage.make(target(stage.file, stage.fingerprint));
    release_freed_memory();
    seconds[stage.name] = std::round(stopwatch.seconds() * 1000) / 1000;
    note(fmt::format("{}: done in {:.1f} s", stage.name, stopwatch.seconds()));
  }
  return seconds;
}

SharedFiles Output::share(const std::map<std::string, std::string>& fingerprints) {
  SharedFiles shared{folder()};
  comm_.on_root([&] { shared = files().share(fingerprints); });
  shared.withheld = comm_.broadcast_value(shared.withheld);
  comm_.broadcast(shared.lock_owner);
  return shared;
}

}  // namespace mechgraph
