#pragma once

#include "base/error.hpp"
#include "base/json.hpp"

// All code that knows the files of older releases lives in this folder. The rest of the program sees today's form.

namespace mechgraph {

/// A JSON result in today's form. It goes by the result's `format` and `version`, and refuses a newer version.
Json upgraded(Json result, const Path& file);

/// Reads a JSON result from its file, and upgrades it to today's form.
Json read_result(const Path& file);

/// A result as its struct. What it lacks is bad input that names the file.
template <typename Struct>
Struct parse_result(const Json& result, const Path& file) try {
  return result.get<Struct>();
} catch (const Json::exception& error) {
  bad_input("{} is not as mechgraph wrote it: {}", file.string(), error.what());
}

template <typename Struct>
Struct read_result(const Path& file) {
  return parse_result<Struct>(read_result(file), file);
}

}  // namespace mechgraph
