#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/types.hpp"

namespace mechgraph {

using Json = nlohmann::json;

/// `where` names the text in errors, such as "corpus.jsonl, line 3".
Json parse_json(std::string_view text, std::string_view where);
Json read_json(const Path& path);
std::string format_json(const Json& value);
void write_json(const Path& path, const Json& value);

/// A JSON object from someone else's file: a missing key or a wrong type is bad input that names the file and the key.
class JsonFields {
 public:
  /// `object` must outlive this view.
  JsonFields(const Json& object, std::string where);

  const Json& json() const { return *object_; }
  const std::string& where() const { return where_; }

  /// Null counts as absent.
  bool has(std::string_view key) const;
  const Json& at(std::string_view key) const;
  /// The object under `key`; an empty one if there is none.
  JsonFields object(std::string_view key) const;
  /// A whole number in [min, max].
  Index integer(std::string_view key, Index min, Index max) const;

  template <typename T>
  T get(std::string_view key) const {
    try {
      return at(key).get<T>();
    } catch (const Json::type_error&) {
      wrong_value(key, "that is the wrong type");
    }
  }
  template <typename T>
  T get(std::string_view key, const T& fallback) const {
    return has(key) ? get<T>(key) : fallback;
  }

  [[noreturn]] void wrong_value(std::string_view key, std::string_view reason) const;

 private:
  const Json* object_;
  std::string where_;
};

}  // namespace mechgraph
