; A growing vector of strings, which ends as a large object.
(define names (make-vector 1 #f))
(define count 0)
(define (add! name)
  (if (= count (vector-length names)) (set! names (vector-grow names (* 2 count))))
  (vector-set! names count name)
  (set! count (+ count 1)))
(define (repeat from to action)
  (cond ((< from to) (action from) (repeat (+ from 1) to action))))

(repeat 0 1100 (lambda (i) (add! (string-append "item-" (number->string (* i i)) "!"))))
(list count (vector-length names) (vector-ref names 1099) (vector-ref names 1100))

(define letters 0)
(repeat 0 count (lambda (i) (set! letters (+ letters (string-length (vector-ref names i))))))
letters

(substring (vector-ref names 12) 5 8)
(string=? (vector-ref names 3) "item-9!")
(display "a \"quoted\" line\n")

; What contains itself can still be printed.
(define ring (list 1 (make-vector 2 'x)))
(vector-set! (car (cdr ring)) 0 ring)
ring
(set-cdr! ring ring)
ring
