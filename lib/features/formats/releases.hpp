#pragma once

// What SAELens's registry knows of published dictionaries, and their own files do not. See releases.json.

#include "features/formats/description.hpp"

namespace mechgraph {

/// If `name` is a release, makes it the repository's, and `id` the folder in that. Refuses an id that it lacks.
void resolve_release(std::string& name, std::string& id);

struct Release {
  std::string repository;
  /// None where its ids are the repository's folders.
  std::vector<std::string> ids;
};
std::optional<Release> find_release(const std::string& name);

/// A repository is recognised by its name, which is also in the path of a clone or of the hub's cache.
void apply_registry(const Path& location, DictionaryDescription& description);

}  // namespace mechgraph
