#pragma once

#include <vector>

#include "io/lines.hpp"

namespace mechgraph {

struct LabelledWord {
  std::string form;
  /// The white space that follows it.
  std::string after;
  /// Empty where the file gives none.
  std::string label;
};

/// Reads CoNLL-U, the format of Universal Dependencies. A document is what `# newdoc` starts, or in a file without
/// those a sentence. It keeps nothing between two documents, so the stream may be moved to the start of any.
class TreebankReader {
 public:
  /// `field` gives the labels: upos, xpos, lemma, deprel, or a key of the columns FEATS and MISC, such as Number.
  TreebankReader(InputStream& input, std::string_view field);

  /// The words as they are written, so that "du" is one, with the label ADP+DET. Empty if there were only comments.
  std::vector<LabelledWord> next();

 private:
  std::string label_in(const std::vector<std::string_view>& columns) const;

  LineReader lines_;
  std::string field_;
  bool has_documents_;
};

/// By its name, or else by its first bytes.
bool is_treebank(const Path& path, std::string_view start);

std::string text_of(const std::vector<LabelledWord>& words);

}  // namespace mechgraph
