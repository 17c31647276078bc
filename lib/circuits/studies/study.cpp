#include "circuits/studies/study.hpp"

#include "circuits/studies/sets.hpp"
#include "io/json_parser.hpp"
#include "io/published_paths.hpp"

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
  const std::string start = fmt::format("pieces/{}-", piece);
  const std::string mark = fingerprint.substr(0, 12);
  const std::string name = start + mark + ".json";
  Json result = from_root(comm, [&] {
    return !out.force && output->files().is_current(name, mark) ? read_json(out.folder / name) : Json();
  });
  if (!result.is_null()) return result;
  comm.stop_if_requested();
  result = with_relative_names(compute(), out.folder);
  comm.on_root([&] {
    for (const std::string& other : output->files().names()) {
      if (other.starts_with(start) && other.size() == name.size()) output->files().retire(other);
    }
    write_json(output->target(name, mark), result);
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
