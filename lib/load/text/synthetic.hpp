#pragma once

#include <string>
#include <vector>

#include "load/text/grammar.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {

/// An endless corpus made from templates. Document i depends only on the seed and on i, on every platform.
class SyntheticText {
 public:
  struct CorpusDocument {
    std::string register_name;  ///< such as "python" or "japanese"
    std::string text;
  };

  static std::vector<std::string> names();

  SyntheticText(const std::string& name, Index seed);

  CorpusDocument document(Index number) const;
  /// The length when corpus.max-tokens is not given.
  Index default_tokens(const Tokenizer& tokenizer) const;
  /// Changes with the templates and the seed.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  Grammar grammar_;
  std::vector<std::string> registers_;
  Index seed_;
  Index default_tokens_;
  Index default_documents_;
  std::string fingerprint_;
};

}  // namespace mechgraph
