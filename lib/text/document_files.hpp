#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// The most bytes that a text file or one line of JSON may have.
inline constexpr Index max_document_bytes = Index{1} << 28;

/// The files that `paths` name, in order. A folder gives all files below it, sorted by path, without the hidden ones.
std::vector<Path> list_corpus_files(const std::vector<Path>& paths);

/// Gets a document and the bytes of its file that hold it. Returns whether to go on.
using DocumentVisitor = std::function<bool(std::string&& text, Range bytes)>;

/// Visits the non-empty documents in those bytes of a file, which start and end at document boundaries.
/// A .jsonl, .ndjson or .json file has one in each line, under `text_field`. Any other file is one document, read as
/// UTF-8 with its line ends as \n. Line numbers in errors count from `bytes.begin`.
void read_documents(const Path& file, Range bytes, const std::string& text_field, const DocumentVisitor& visit);

/// By its name. Any other file is one document.
bool is_json_lines(const Path& file);

}  // namespace mechgraph
