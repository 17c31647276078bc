#include "circuits/studies/study.hpp"

#include "io/published_paths.hpp"
#include "job/study.hpp"

namespace mechgraph {

Json StudyContext::remember(const std::string& piece, const std::function<Json()>& compute,
                            const std::vector<std::string>& dependents) const {
  return ensure_result(*output, {piece, fmt::format("pieces/{}.json", piece), fingerprint, dependents}, [&] {
    Json result = with_relative_names(compute(), out.folder);
    result.update({{"format", "mechgraph.circuit-study-piece"}, {"version", format_version}});
    return result;
  });
}

std::vector<SearchedSet> StudyContext::sets(const std::vector<SearchGroup>& groups) const {
  const auto packed = comm.from_root([&] {
    std::vector<SearchedSet> found;
    for (const SearchGroup& group : groups) {
      for (const PlannedSearch& search : group)
        found.push_back(SearchedSet::of(search.files(), out.folder, search.folder.filename(), search.variant));
    }
    return Json::to_cbor(Json(found));
  });
  return Json::from_cbor(packed).get<std::vector<SearchedSet>>();
}

std::vector<DiscoverSettings> each_search(const CircuitStudySettings& settings, const std::vector<std::string>& tasks,
                                          const std::string& method) {
  std::vector<DiscoverSettings> searches;
  for (const std::string& model : settings.models()) {
    for (const std::string& task : settings.tasks(tasks)) searches.push_back(settings.search(model, task, method));
  }
  return searches;
}

DiscoverSettings only_search(const CircuitStudySettings& settings, const std::vector<std::string>& tasks,
                             const std::string& method) {
  const std::vector<DiscoverSettings> searches = each_search(settings, tasks, method);
  if (searches.size() != 1) bad_input("this study needs one --task, and at most one --model.name");
  return searches.front();
}

}  // namespace mechgraph
