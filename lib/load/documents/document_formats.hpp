#pragma once

#include "io/input_stream.hpp"
#include "load/documents/document.hpp"

namespace mechgraph {

/// How one format cuts its stream into documents.
struct DocumentFormat {
  /// Reads one record. It has no document if it is only a blank line or the like.
  std::function<std::optional<CorpusDocument>()> read;
  /// Whether a reading can start at any line.
  bool is_by_line = false;
};

// Each function below reads what comes before the first record. The stream and the options must outlive the format.

/// JSON Lines, a JSON array, or objects that are spread over lines.
DocumentFormat json_format(InputStream& input, const DocumentOptions& options);
DocumentFormat table_format(InputStream& input, const DocumentOptions& options);
/// Plain text: one document, unless it has over a mebibyte.
DocumentFormat text_format(InputStream& input);
/// The text of CoNLL-U, without its labels.
DocumentFormat treebank_format(InputStream& input);
/// Ids in a .npy file: a document for each row.
DocumentFormat npy_format(InputStream& input, const DocumentOptions& options);
/// Ids as numpy's tofile writes them, without a header.
DocumentFormat raw_ids_format(InputStream& input, const DocumentOptions& options);
/// Ids as decimal numbers: a document for each line.
DocumentFormat id_lines_format(InputStream& input, const DocumentOptions& options);

/// Whether a file that starts like this is JSON Lines, whatever its name.
bool starts_with_json_record(std::string_view start, const DocumentOptions& options);

}  // namespace mechgraph
