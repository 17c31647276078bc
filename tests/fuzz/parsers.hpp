#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "support/files.hpp"

namespace mechgraph {

/// A reader of users' files. Whatever the bytes, it returns or throws an InputError.
struct Parser {
  std::string name;
  /// Where the bytes go, within a scratch folder.
  std::string file;
  std::function<void(const Path&)> read;
  /// It accepts these.
  std::vector<std::string> samples;
  /// A fixture that is copied into that folder first, if any.
  std::string beside;
};

const std::vector<Parser>& parsers();
const Parser& find_parser(std::string_view name);

/// A parser with its scratch folder.
class ParserUnderTest {
 public:
  explicit ParserUnderTest(const Parser& parser);
  void read(std::string_view bytes) const;

 private:
  const Parser* parser_;
  Scratch folder_;
};

/// JSON, or one of its lines, with a value replaced or dropped: changes to single bytes seldom get past the syntax.
/// Nothing if it is no JSON.
std::optional<std::string> mutated_json(std::string_view text, Random& random);

}  // namespace mechgraph
