#include "circuits/studies/study.hpp"

#include "base/files.hpp"
#include "circuits/studies/sets.hpp"

namespace mechgraph {
namespace {

/// Collective.
Json from_root(const Communicator& comm, const std::function<Json()>& read) {
  std::vector<std::uint8_t> packed;
  comm.on_root([&] { packed = Json::to_cbor(read()); });
  comm.broadcast(packed);
  return Json::from_cbor(packed);
}

}  // namespace

Json StudyContext::remember(const std::string& piece, const std::function<Json()>& compute) const {
  const Path file = out.folder / "pieces" / fmt::format("{}-{}.json", piece, fingerprint.substr(0, 12));
  Json result = from_root(comm, [&] { return !out.force && std::filesystem::exists(file) ? read_json(file) : Json(); });
  if (!result.is_null()) return result;
  comm.stop_if_requested();
  result = compute();
  comm.on_root([&] {
    make_folder(file.parent_path());
    write_json(file, result);
  });
  return result;
}

Json StudyContext::sets(const std::vector<SearchGroup>& groups) const {
  return from_root(comm, [&] { return describe_sets(groups); });
}

std::vector<DiscoverSettings> each_search(const CircuitStudySettings& settings, const std::vector<std::string>& tasks,
                                          const std::string& method) {
  std::vector<DiscoverSettings> searches;
  for (const std::string& model : settings.models()) {
    for (const std::string& task : settings.tasks(tasks)) searches.push_back(settings.search(model, task, method));
  }
  return searches;
}

DiscoverSettings only_search(const CircuitStudySettings& settings, const std::vector<std::string>& tasks) {
  const std::vector<DiscoverSettings> searches = each_search(settings, tasks, "discogp");
  if (searches.size() != 1) bad_input("this study needs one --task, and at most one --model.name");
  return searches.front();
}

}  // namespace mechgraph
