#include "release_list.hpp"

#include "base/strings.hpp"
#include "base/typed_json.hpp"
#include "load/dictionaries/releases.hpp"

namespace mechgraph {
namespace {

struct ListedRelease {
  std::string name, repository, model;
  std::vector<std::string> ids;
  /// Why the release cannot be run. Null if it can.
  Nullable<std::string> problem;
};
MECHGRAPH_JSON(ListedRelease, name, repository, model, ids, problem)

struct ReleaseList {
  std::vector<ListedRelease> releases;
};
MECHGRAPH_JSON(ReleaseList, releases)

}  // namespace

Result list_releases(const std::string& words) {
  constexpr Index most_ids = 40;
  const std::vector<Release> releases = search_releases(words);
  if (releases.empty()) {
    bad_input("no released dictionary has all of \"{}\".{} `mechgraph inspect --releases` lists the releases", words,
              suggestion(lower_case(words), release_names()));
  }
  ReleaseList result;
  Table by_release{{"sae.name", "model", "dictionaries", "a sae.subfolder"}};
  Table by_id{{"sae.name", "sae.subfolder", "on Neuronpedia"}};
  Document refusals;
  for (const Release& release : releases) {
    const std::vector<std::string> ids = column(release.dictionaries, &ReleasedDictionary::id);
    const auto problem = release.refusal.empty() ? std::nullopt : std::optional(release.refusal);
    result.releases.push_back({release.name, release.repository, release.model, ids, problem});
    by_release.push_back({release.name, release.model, with_commas(std::ssize(ids)), ids.front()});
    for (const ReleasedDictionary& dictionary : release.dictionaries)
      by_id.push_back({release.name, dictionary.id, dictionary.neuronpedia});
    if (problem) refusals.text(fmt::format("{} cannot be run: {}.", release.name, *problem));
  }
  const bool lists_ids = releases.size() == 1 || std::ssize(by_id) - 1 <= most_ids;
  return {.json = result, .document = Document().table(lists_ids ? by_id : by_release).append(refusals)};
}

}  // namespace mechgraph
