#include "load/dictionaries/releases.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

const Json& releases() {
  static const Json all = Json::parse(
#include "releases.inc"
  );
  return all;
}

/// A row has the layers, then patterns of the id, the place and the id on Neuronpedia, with {} for the layer. A place
/// that is missing or empty is the release's `prefix` and the id.
std::vector<ReleasedDictionary> dictionaries_of(const Json& release) {
  std::vector<ReleasedDictionary> all;
  for (const Json& row : release.at("dictionaries")) {
    for (const Json& layer : row.at(0)) {
      const auto filled = [&](std::size_t i) {
        return i < row.size() ? replace_all(row[i].get<std::string>(), "{}", layer.dump()) : "";
      };
      all.push_back({filled(1), filled(2).empty() ? release.value("prefix", "") + filled(1) : filled(2), filled(3)});
    }
  }
  return all;
}

/// "1b" is in "gemma-3-1b" but not in "gemma-3-21b", and "layer_1" not in "layer_12".
bool has_word(std::string_view text, std::string_view word) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    const bool splits_a_number = (at > 0 && is_digit(text[at - 1]) && is_digit(word.front())) ||
                                 (end < text.size() && is_digit(text[end]) && is_digit(word.back()));
    if (!splits_a_number) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> release_names() {
  std::vector<std::string> names;
  for (const auto& item : releases().items()) names.push_back(item.key());
  std::ranges::sort(names, natural_less);
  return names;
}

std::optional<Release> find_release(const std::string& name) {
  const auto entry = releases().find(lower_case(name));
  if (entry == releases().end()) return std::nullopt;
  Release release{entry.key(), entry->at("repository"), entry->at("model"), entry->value("refusal", ""),
                  dictionaries_of(*entry)};
  std::ranges::sort(release.dictionaries, natural_less, &ReleasedDictionary::id);
  return release;
}

std::vector<Release> search_releases(std::string_view words) {
  const std::string lowered = lower_case(words);
  std::vector<Release> found;
  for (const std::string& name : release_names()) {
    Release release = find_release(name).value_or(Release());
    std::erase_if(release.dictionaries, [&](const ReleasedDictionary& dictionary) {
      const std::string text =
          lower_case(fmt::format("{} {} {} {}", name, release.model, release.repository, dictionary.id));
      return std::ranges::any_of(split(lowered, ' '),
                                 [&](std::string_view word) { return !word.empty() && !has_word(text, word); });
    });
    if (!release.dictionaries.empty()) found.push_back(std::move(release));
  }
  return found;
}

void refuse_unknown_release(const std::string& name) {
  bad_input(
      "{} is no folder, no release of SAELens's and no hub id such as OWNER/NAME.{} `mechgraph inspect --releases` "
      "lists the releases",
      name, suggestion(lower_case(name), release_names()));
}

void resolve_release(std::string& name, std::string& id) {
  const std::optional<Release> release = find_release(name);
  if (!release && name.find('/') == std::string::npos) refuse_unknown_release(name);
  if (!release) return;
  if (!release->refusal.empty()) {
    bad_input("the release {} cannot be run: {}. Collect its activations elsewhere, and give them with --activations",
              name, release->refusal);
  }
  const std::vector<ReleasedDictionary>& all = release->dictionaries;
  const auto found = std::ranges::find(all, id, &ReleasedDictionary::id);
  // A repository may have more folders than the registry lists.
  const bool ids_are_places = std::ranges::all_of(all, [](const auto& each) { return each.id == each.place; });
  if (found == all.end() && (id.empty() || !ids_are_places)) {
    bad_input(
        "the release {} has no dictionary \"{}\".{} Give an id such as {} with --sae.subfolder; `mechgraph inspect "
        "--search {}` lists them",
        name, id, suggestion(id, column(all, &ReleasedDictionary::id)), all.front().id, release->name);
  }
  name = release->repository;
  if (found != all.end()) id = found->place;
}

void apply_registry(const Path& location, DictionaryDescription& description) {
  const std::string origin = "SAELens's registry";
  const std::string lowered = lower_case(location.string());
  for (const Json& release : releases()) {
    const Path repository = Path(lower_case(release.at("repository").get<std::string>())).filename();
    if (lowered.find(repository.string() + "/") == std::string::npos) continue;
    if (release.contains("center"))
      description.claims.insert(description.claims.begin(), {origin, {.center = release.at("center").get<bool>()}});
    StoredWeights& weights = description.weights;
    if (release.contains("constant_norm")) {
      // The release's normalisation takes the place of whatever the config says.
      description.config.normalization = DictionaryConfig::Normalization::constant_norm;
      weights.input_scale = 1;
    }
    for (const ReleasedDictionary& dictionary : dictionaries_of(release)) {
      if (!lowered.ends_with("/" + lower_case(dictionary.place))) continue;
      if (!dictionary.neuronpedia.empty()) description.neuronpedia = dictionary.neuronpedia;
      if (weights.input_scale || !release.contains("scales") || !release.at("scales").contains(dictionary.place))
        continue;
      weights.input_scale = release.at("scales").at(dictionary.place).get<double>();
      weights.scale_origin = origin;
    }
  }
}

}  // namespace mechgraph
