/* What the lessons share, none of it about autograd: a context that stops at an error, and pictures. */
#ifndef EXAMPLES_LESSON_H
#define EXAMPLES_LESSON_H

#include <tapegrad/tapegrad.h>

tg_context *lesson_open(void);

/* Prints "name: " and the tensor. */
void show(const char *name, const tg_tensor *t);

/* Writes the backward graph to a file for Graphviz. */
void draw_graph(const char *path, const tg_tensor *output);

/* An SVG file of panels in a row. Each of the calls below fills the next one. */
void picture_begin(const char *path, int panels, int panel_width);
void picture_end(void);

/* A matrix of numbers. */
void draw_matrix(const char *title, tg_tensor *matrix);

/* Up to three curves over x. The list ends with a curve that has no name. */
typedef struct {
    const char *name;
    tg_tensor *y;
} named_curve;
void draw_curves(const char *title, tg_tensor *x, const named_curve *curves);

/* A square matrix of classes from 0 to 2, spanning -1 to 1 both ways, under labelled (count, 2) points. */
void draw_classes(const char *title, tg_tensor *classes, tg_tensor *points, tg_tensor *labels);

#endif
