#include "release_list.hpp"

#include "base/strings.hpp"
#include "features/formats/releases.hpp"

namespace mechgraph {

Result list_releases(const std::string& words) {
  constexpr Index most_ids = 40;
  const std::vector<Release> releases = search_releases(words);
  if (releases.empty()) {
    bad_input("no released dictionary has all of \"{}\".{} `mechgraph inspect --releases` lists the releases", words,
              suggestion(lower_case(words), release_names()));
  }
  Result result;
  Table by_release{{"sae.name", "model", "dictionaries", "a sae.subfolder"}};
  Table by_id{{"sae.name", "sae.subfolder", "on Neuronpedia"}};
  std::string refusals;
  for (const Release& release : releases) {
    const std::vector<std::string> ids = column(release.dictionaries, &ReleasedDictionary::id);
    result.json["releases"].push_back({{"name", release.name},
                                       {"repository", release.repository},
                                       {"model", release.model},
                                       {"ids", ids},
                                       {"problem", release.refusal.empty() ? Json() : Json(release.refusal)}});
    by_release.push_back({release.name, release.model, with_commas(std::ssize(ids)), ids.front()});
    for (const ReleasedDictionary& dictionary : release.dictionaries)
      by_id.push_back({release.name, dictionary.id, dictionary.neuronpedia});
    if (!release.refusal.empty()) refusals += fmt::format("{} cannot be run: {}.\n", release.name, release.refusal);
  }
  result.text = format_table(releases.size() == 1 || std::ssize(by_id) - 1 <= most_ids ? by_id : by_release) + refusals;
  return result;
}

}  // namespace mechgraph
