; Read from standard input, the interpreter reports each error and goes on.
(define survivor (list "still" 'here))
(car 5)
(+ 1 "two")
(cons 1)
(missing 1)
(set! missing 1)
("text" 1)
((lambda (a b) a) 1)
((lambda (a) a) 1 2)
(if)
(let ((x)) x)
(lambda . 1)
(quotient 1 0)
(* 4611686018427387903 2)
99999999999999999999
1.5
(vector-ref (make-vector 2 0) 2)
(substring "abc" 2 1)
(map (lambda (x) (error "too sour" x)) '(lemon))
)
survivor
(list 1
