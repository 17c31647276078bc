#pragma once

#include <limits>
#include <optional>

#include "base/json.hpp"

// A result is a struct, and one line gives it its JSON:
//
//   struct Scores { Index edges; double kl; std::optional<double> accuracy; Nullable<double> floor; };
//   MECHGRAPH_JSON(Scores, edges, kl, accuracy, floor)
//
// The keys are the members' names. An empty `std::optional` has no key, and an empty `Nullable` is null. NaN is written
// as null, and null is read as NaN. Any other key that is missing is an error.

namespace mechgraph {

template <typename T>
struct Nullable : std::optional<T> {
  using std::optional<T>::optional;
  Nullable(std::optional<T> other) : std::optional<T>(std::move(other)) {}

  /// For two of these, the comparisons of std::optional are ambiguous.
  bool operator==(const std::same_as<Nullable> auto& other) const {
    return static_cast<const std::optional<T>&>(*this) == static_cast<const std::optional<T>&>(other);
  }
};

template <std::same_as<Json> Tree, typename T>
void to_json(Tree& json, const Nullable<T>& value) {
  json = value ? Tree(*value) : Tree();
}

namespace json_fields {

template <typename T>
concept Optional = std::derived_from<T, std::optional<typename T::value_type>>;

template <typename T>
void read(const Json& json, T& value) {
  if constexpr (std::floating_point<T>) {
    value = json.is_null() ? std::numeric_limits<T>::quiet_NaN() : json.get<T>();
  } else if constexpr (Optional<T>) {
    typename T::value_type item{};
    if (!json.is_null()) read(json, item);
    value = json.is_null() ? T() : T(std::move(item));
  } else if constexpr (!std::same_as<T, Json> && requires { typename T::mapped_type; }) {
    value.clear();
    for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) read(item, value[key]);
  } else if constexpr (!std::same_as<T, Json> && requires { read(json, value.emplace_back()); }) {
    value.clear();
    for (const Json& item : json.get_ref<const Json::array_t&>()) read(item, value.emplace_back());
  } else {
    json.get_to(value);
  }
}

// These helpers are not inlined: doing so for every member of every struct makes compiling slow.

template <typename T>
[[gnu::noinline]] void read(const Json& object, const char* key, T& value) {
  if constexpr (Optional<T>) {
    if (!object.contains(key)) return value.reset();
  }
  read(object.at(key), value);
}

template <typename T>
[[gnu::noinline]] void write(Json& object, const char* key, const T& value) {
  object[key] = value;
}

template <typename T>
void write(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

}  // namespace json_fields
}  // namespace mechgraph

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define MECHGRAPH_WRITE_FIELD(field) ::mechgraph::json_fields::write(json, #field, value.field);
#define MECHGRAPH_READ_FIELD(field) ::mechgraph::json_fields::read(json, #field, value.field);
// `to_json` and `from_json` are templates, so that a file that does not call them does not compile them.
#define MECHGRAPH_JSON_AFTER(Type, write_base, read_base, ...)                    \
  template <std::same_as<::mechgraph::Json> Tree>                                 \
  void to_json(Tree& json, const Type& value) {                                   \
    write_base;                                                                   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(MECHGRAPH_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                               \
  template <std::same_as<::mechgraph::Json> Tree>                                 \
  void from_json(const Tree& json, Type& value) {                                 \
    read_base;                                                                    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(MECHGRAPH_READ_FIELD, __VA_ARGS__))  \
  }

#define MECHGRAPH_JSON(Type, ...) MECHGRAPH_JSON_AFTER(Type, json = Tree::object(), , __VA_ARGS__)
/// For a struct that derives from `Base`, whose keys stand beside its own.
#define MECHGRAPH_JSON_DERIVED(Type, Base, ...)                              \
  MECHGRAPH_JSON_AFTER(Type, to_json(json, static_cast<const Base&>(value)), \
                       from_json(json, static_cast<Base&>(value)), __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
