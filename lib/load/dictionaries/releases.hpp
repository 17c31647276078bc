#pragma once

#include "load/dictionaries/description.hpp"

// Three of SAELens's names are corrected to those of the dictionaries' authors: the input of Gemma Scope 2's
// transcoders, Gemma Scope's `hook_embed`, and the model of Llama Scope's R1 release.

namespace mechgraph {

// What SAELens's registry knows of published dictionaries, and their own files do not. See releases.json.

struct ReleasedDictionary {
  std::string id;
  /// Its folder or file in the repository.
  std::string place;
  /// Empty unless Neuronpedia hosts it.
  std::string neuronpedia;
};

struct Release {
  std::string name, repository, model;
  /// Why its dictionaries cannot be run. Empty if they can.
  std::string refusal;
  /// In the natural order of their ids.
  std::vector<ReleasedDictionary> dictionaries;
};

std::vector<std::string> release_names();
/// In any letter case.
std::optional<Release> find_release(const std::string& name);

/// The releases with those of their dictionaries in whose release, model, repository or id all the words occur.
std::vector<Release> search_releases(std::string_view words);

/// Names the nearest release.
[[noreturn]] void refuse_unknown_release(const std::string& name);

/// If `name` is a release, makes it the repository's, and `id` the place in that. Refuses an id that it lacks, a
/// release that cannot be run, and a name that can be no hub id.
void resolve_release(std::string& name, std::string& id);

/// A repository is recognised by its name, which is also in the path of a clone or of the hub's cache.
void apply_registry(const Path& location, DictionaryDescription& description);

}  // namespace mechgraph
